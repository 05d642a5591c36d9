{"swagger": "2.0", "info": {"title": "Old"}, "host": "api.test", "basePath": "/v1", "schemes": ["https"], "paths": {"/pets/{id}": {
  "get": {"operationId": "find", "parameters": [{"name": "tags", "in": "query", "type": "array", "collectionFormat": "pipes", "items": {"type": "string"}}]},
  "post": {"consumes": ["application/x-www-form-urlencoded"], "parameters": [{"name": "name", "in": "formData", "type": "string", "required": true}]},
  "delete": {"parameters": [{"name": "why", "in": "body", "schema": {"type": "string"}}]}}}}
