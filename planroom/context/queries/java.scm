(class_declaration name: (_) @name) @class
(interface_declaration name: (_) @name) @class
(enum_declaration name: (_) @name) @class
(record_declaration name: (_) @name) @class
(annotation_type_declaration name: (_) @name) @class
(method_declaration name: (_) @name) @function
(constructor_declaration name: (_) @name) @function
(field_declaration (variable_declarator name: (_) @name)) @value
(constant_declaration (variable_declarator name: (_) @name)) @value
(record_declaration (formal_parameters (formal_parameter name: (_) @name) @value))
(enum_constant name: (_) @name) @value
[(identifier) (type_identifier)] @use
