openapi: 3.1.0
info: {title: Styles, description: Every way to send a value.}
servers: [{url: 'https://{host}/v1', variables: {host: {default: api.test}}}]
paths:
  /a/{id}/{rest}.json:
    parameters: [{name: id, in: path, required: true, style: matrix, explode: true, schema: {type: array, items: {type: string}}}]
    get:
      parameters:
        - {name: page, in: query, schema: {type: integer}}
        - {name: f, in: query, style: deepObject, schema: {$ref: '#/components/schemas/Pet'}}
        - {name: X-Note, in: header, schema: {type: string}}
        - {name: seen, in: cookie, schema: {type: string, enum: [a, b]}}
    put:
      requestBody: {content: {application/json: {schema: {allOf: [{$ref: '#/components/schemas/Pet'}, {oneOf: [{type: object}]}]}}}}
    post:
      requestBody: {content: {multipart/form-data: {schema: {$ref: '#/components/schemas/Pet'}}}}
components:
  schemas:
    Pet: &pet {type: object, required: [name], properties: {name: {type: [string, 'null']}, kin: {$ref: '#/components/schemas/Pet'}}}
    Other: *pet
