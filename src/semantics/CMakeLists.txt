gyrus_module(semantics PUBLIC gyrus::design)
