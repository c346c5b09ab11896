hooks = declare_dependency(dependencies: api)
