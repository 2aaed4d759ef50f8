(class_declaration name: (_) @name) @class
(object_declaration name: (_) @name) @class
(type_alias type: (identifier) @name) @class
(function_declaration name: (_) @name) @function
(property_declaration (variable_declaration (identifier) @name)) @value
(class_parameter (identifier) @name) @value
(enum_entry (identifier) @name) @value
(identifier) @use
