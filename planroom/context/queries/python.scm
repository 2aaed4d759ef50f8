(class_definition name: (identifier) @name) @class
(function_definition name: (identifier) @name) @function
(assignment left: (identifier) @name) @value
(assignment left: (pattern_list (identifier) @name)) @value
(type_alias_statement . (type (identifier) @name)) @value
(assignment left: (attribute object: (identifier) @_self attribute: (identifier) @name) (#eq? @_self "self")) @field
(identifier) @use
