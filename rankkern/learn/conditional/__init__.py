"""`--task conditional`: the experiment of Kondor and Barbosa (2010), on the kernel machines."""
