# All of the Swagger Petstore 3, a public sandbox. petstore.openapi.yaml stands in for the spec.
spec: https://petstore3.swagger.io/api/v3/openapi.json
id: petstore3.swagger.io
prefix: petstore
