openapi: 3.1.0
info: {title: Depot, version: "2", description: "Parcels.\n\nConflict: this is only prose."}
servers: [{url: "https://{region}.example.com/{edition}/", variables: {region: {default: eu}, edition: {default: v2}}}]
security: [{key: []}]
paths:
  /parcels:
    get:
      operationId: listParcels
      summary: List the parcels
      description: "404: is never answered. Assumed: nothing."
      security: [{}, {key: []}]
      parameters:
        - {name: state, in: query, explode: false, schema: {type: array, items: {$ref: "#/components/schemas/state"}}}
        - {name: from, in: query, schema: {type: string, format: date}}
        - {name: filter, in: query, style: deepObject, schema: {type: object, properties: {kg: {type: integer}}}}
        - {name: X-Trace_ID, in: header, required: true, schema: {type: string, pattern: "^[a-f0-9]+$", example: ab}}
        - {name: till, in: cookie, schema: {type: integer, format: int32, default: 1, minimum: 1}}
      responses:
        "200":
          description: One page of the parcels
          content: {application/json: {schema: {type: array, maxItems: 50, items: {$ref: "#/components/schemas/Parcel"}}}}
        "304": {description: Unchanged}
        "429": {description: Slow down, content: {text/plain: {schema: {type: string}}}}
    put:
      requestBody:
        required: true
        content: {application/json: {schema: {type: array, minItems: 1, items: {$ref: "#/components/schemas/Parcel"}}}}
      responses:
        "204": {description: No Content}
        "400": {$ref: "#/components/responses/Problem"}
        default: {$ref: "#/components/responses/Problem"}
  /parcels/{id}:
    parameters: [{name: id, in: path, required: true, schema: {type: string, format: uuid}}]
    head:
      security: []
      responses: {"200": {description: OK}, 4XX: {description: Not here}}
    patch:
      operationId: user
      security: [{session: []}]
      parameters: [{name: id, in: query, schema: {type: boolean}}]
      requestBody:
        required: true
        content:
          application/merge-patch+json:
            schema:
              type: object
              required: [note]
              properties: {note: {type: [string, "null"], maxLength: 9}, class: {const: express}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/User"}}}}
        "400": {$ref: "#/components/responses/Problem"}
  /labels:
    post:
      requestBody:
        required: true
        content:
          multipart/form-data:
            schema: {type: object, required: [scan], properties: {scan: {type: string, format: binary}, copies: {type: integer}}}
      responses: {"201": {description: Created, content: {application/pdf: {schema: {type: string, format: binary}}}}}
components:
  securitySchemes:
    key: {type: apiKey, in: header, name: X-Key}
    session: {type: apiKey, in: cookie, name: sid}
  responses:
    Problem:
      description: Bad
      content: {application/problem+json: {schema: {type: object, properties: {title: {type: string}}}}}
  schemas:
    state: {type: string, enum: [on, no, 2030-01-07]}
    Thing: &thing
      type: object
      required: [id]
      properties: {id: {type: integer, format: int64, readOnly: true}}
    User:
      <<: *thing
      additionalProperties: false
    Parcel:
      allOf:
        - $ref: "#/components/schemas/Thing"
        - required: [kg]
          properties:
            kg: {type: number, exclusiveMinimum: 0, multipleOf: 0.5}
            inside: {type: array, uniqueItems: true, items: {$ref: "#/components/schemas/Parcel"}}
            to: {oneOf: [{type: string, format: email}, {$ref: "#/components/schemas/User"}, {type: "null"}]}
            Tags: {type: object, additionalProperties: {type: string, minLength: 1}, maxProperties: 3}
