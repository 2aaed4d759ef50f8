(type_spec name: (_) @name) @class
(type_alias name: (_) @name) @class
(function_declaration name: (_) @name) @function
(method_declaration receiver: (parameter_list (parameter_declaration type: (_) @owner)) name: (_) @name) @function
(method_elem name: (_) @name) @function
(field_declaration (field_identifier) @name) @value
(const_spec (identifier) @name) @value
(var_spec (identifier) @name) @value
[(identifier) (type_identifier) (field_identifier)] @use
