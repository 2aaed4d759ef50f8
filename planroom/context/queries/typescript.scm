(class_declaration name: (_) @name) @class
(abstract_class_declaration name: (_) @name) @class
(interface_declaration name: (_) @name) @class
(type_alias_declaration name: (_) @name) @class
(enum_declaration name: (_) @name) @class
(internal_module name: (identifier) @name) @class
(function_declaration name: (_) @name) @function
(generator_function_declaration name: (_) @name) @function
(function_signature name: (_) @name) @function
(function_expression name: (_) @name) @function
(method_definition name: [(property_identifier) (private_property_identifier)] @name) @function
(method_signature name: (property_identifier) @name) @function
(abstract_method_signature name: (property_identifier) @name) @function
(variable_declarator name: (identifier) @name value: [(arrow_function) (function_expression)]) @function
(public_field_definition name: (_) @name value: [(arrow_function) (function_expression)]) @function
(pair key: (property_identifier) @name value: [(arrow_function) (function_expression)]) @function
(assignment_expression
  left: (member_expression object: (_) @owner property: (property_identifier) @name)
  right: [(arrow_function) (function_expression)]) @function
(program (_ (variable_declarator name: (identifier) @name) @value))
(export_statement (_ (variable_declarator name: (identifier) @name) @value))
(program (expression_statement
  (assignment_expression left: (member_expression object: (_) @owner property: (property_identifier) @name)) @value))
(variable_declarator value: (object (pair key: (property_identifier) @name) @value))
(public_field_definition name: [(property_identifier) (private_property_identifier)] @name) @value
(property_signature name: (property_identifier) @name) @value
(enum_body (property_identifier) @name @value)
(enum_assignment name: (property_identifier) @name) @value
[(identifier) (type_identifier) (property_identifier) (private_property_identifier) (shorthand_property_identifier)] @use
