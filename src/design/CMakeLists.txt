gyrus_module(design PUBLIC gyrus::core)
