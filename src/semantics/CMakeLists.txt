gyrus_module(semantics PUBLIC gyrus::design TEST gyrus::compute)
