"""What people stated: pairs, worths and best orders. This package knows rankings and no kernel."""
