gyrus_module(design PUBLIC gyrus::core TEST gyrus::compute)
