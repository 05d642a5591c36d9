# All of the Swagger Petstore 3, a public sandbox in which nothing costs money.
# petstore.openapi.yaml stands in for the spec.
spec: https://petstore3.swagger.io/api/v3/openapi.json
id: petstore3.swagger.io
prefix: petstore
operations:
  updatePet: {class: write}
  addPet: {class: write}
  findPetsByStatus: {class: read}
  findPetsByTags: {class: read}
  getPetById: {class: read}
  updatePetWithForm: {class: write}
  deletePet: {class: delete}
  uploadFile: {class: write}
  getInventory: {class: read}
  placeOrder: {class: write}
  getOrderById: {class: read}
  deleteOrder: {class: delete}
  createUser: {class: write}
  createUsersWithListInput: {class: write}
  loginUser: {class: read}
  logoutUser: {class: write}
  getUserByName: {class: read}
  updateUser: {class: write}
  deleteUser: {class: delete}
