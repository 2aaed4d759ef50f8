(struct_specifier name: (type_identifier) @name body: (_)) @class
(class_specifier name: (type_identifier) @name body: (_)) @class
(union_specifier name: (type_identifier) @name body: (_)) @class
(enum_specifier name: (type_identifier) @name body: (_)) @class
(type_definition declarator: (type_identifier) @name) @class
(alias_declaration name: (_) @name) @class
(function_declarator declarator: [(identifier) (field_identifier)] @name) @function
(function_declarator declarator: (qualified_identifier scope: (_) @owner name: (identifier) @name)) @function
(preproc_function_def name: (_) @name) @function
(preproc_def name: (_) @name) @value
(field_declaration declarator: [(field_identifier) @name (_ declarator: (field_identifier) @name !parameters)]) @value
(init_declarator declarator: [(identifier) @name (_ declarator: (identifier) @name)]) @value
(enumerator name: (_) @name) @value
[(identifier) (type_identifier) (field_identifier)] @use
