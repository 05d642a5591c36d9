# The requests that the Swagger Petstore 3 takes.
openapi: 3.0.3
info: {title: Swagger Petstore, version: "3", description: "A sandbox shop with pets, orders and users"}
servers: [{url: "https://petstore3.swagger.io/api/v3"}]

x-parts:
  - &text {type: string}
  - &int {type: integer}
  - &named {properties: {id: *int, name: *text}}
  - &status {type: string, enum: [available, pending, sold]}
  - &pet_id {name: petId, in: path, required: true, schema: *int}
  - &pet_body
    required: true
    content:
      application/json:
        schema:
          required: [name, photoUrls]
          properties:
            id: *int
            name: *text
            category: *named
            photoUrls: {type: array, items: *text}
            tags: {type: array, items: *named}
            status: *status
  - &user
    properties:
      id: *int
      username: *text
      firstName: *text
      lastName: *text
      email: *text
      password: *text
      phone: *text
      userStatus: *int
  - &user_body {content: {application/json: {schema: *user}}}

paths:
  /pet:
    put: {operationId: updatePet, summary: Replace the pet with this id, requestBody: *pet_body}
    post: {operationId: addPet, summary: Add a pet, requestBody: *pet_body}
  /pet/findByStatus:
    get:
      operationId: findPetsByStatus
      summary: Pets with a status
      parameters: [{name: status, in: query, schema: *status}]
  /pet/findByTags:
    get:
      operationId: findPetsByTags
      summary: Pets with these tags
      parameters: [{name: tags, in: query, schema: {type: array, items: *text}}]
  /pet/{petId}:
    parameters: [*pet_id]
    get: {operationId: getPetById, summary: One pet}
    post:
      operationId: updatePetWithForm
      summary: Change a pet's name or status
      parameters: [{name: name, in: query, schema: *text}, {name: status, in: query, schema: *text}]
    delete:
      operationId: deletePet
      summary: Remove a pet
      parameters: [{name: api_key, in: header, schema: *text}]
  /pet/{petId}/uploadImage:
    post:
      operationId: uploadFile
      summary: Attach a file to a pet
      parameters: [*pet_id, {name: additionalMetadata, in: query, schema: *text}]
      requestBody: {content: {application/octet-stream: {schema: {type: string, format: binary}}}}
  /store/inventory:
    get: {operationId: getInventory, summary: How many pets have each status}
  /store/order:
    post:
      operationId: placeOrder
      summary: Order a pet
      requestBody:
        content:
          application/json:
            schema:
              properties:
                id: *int
                petId: *int
                quantity: *int
                shipDate: {type: string, format: date-time}
                status: {type: string, enum: [placed, approved, delivered]}
                complete: {type: boolean}
  /store/order/{orderId}:
    parameters: [{name: orderId, in: path, required: true, schema: *int}]
    get: {operationId: getOrderById, summary: One order}
    delete: {operationId: deleteOrder, summary: Remove an order}
  /user:
    post: {operationId: createUser, summary: Add a user, requestBody: *user_body}
  /user/createWithList:
    post:
      operationId: createUsersWithListInput
      summary: Add several users
      requestBody: {content: {application/json: {schema: {type: array, items: *user}}}}
  /user/login:
    get:
      operationId: loginUser
      summary: Start a session
      parameters: [{name: username, in: query, schema: *text}, {name: password, in: query, schema: *text}]
  /user/logout:
    get: {operationId: logoutUser, summary: End the session}
  /user/{username}:
    parameters: [{name: username, in: path, required: true, schema: *text}]
    get: {operationId: getUserByName, summary: One user}
    put: {operationId: updateUser, summary: Replace a user, requestBody: *user_body}
    delete: {operationId: deleteUser, summary: Remove a user}
