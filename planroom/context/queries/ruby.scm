(class name: [(constant) @name (scope_resolution name: (_) @name)]) @class
(module name: [(constant) @name (scope_resolution name: (_) @name)]) @class
(method name: (_) @name) @function
(singleton_method name: (_) @name) @function
(assignment left: (constant) @name) @value
(call method: (identifier) @_macro arguments: (argument_list . (simple_symbol) @name)
  (#match? @_macro "^(attr_(reader|writer|accessor)|scope|has_many|has_one|belongs_to)$")) @value
[(identifier) (constant)] @use
