"""Where the items of a shape lie, in a uniform order that agrees with it. It knows no kernel."""
