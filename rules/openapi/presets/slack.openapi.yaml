# The operations of the slack preset, with the parameters that a model needs. Tests hold it against Slack's own document.
openapi: 3.0.3
info: {title: Slack, version: "1", description: "Channels, messages and people"}
servers: [{url: "https://slack.com/api"}]
components: {securitySchemes: {token: {type: http, scheme: bearer}}}
security: [{token: []}]

x-parts:
  - &limit {name: limit, in: query, schema: {type: integer}}
  - &cursor {name: cursor, in: query, schema: &text {type: string}, description: the last reply's next_cursor}
  - &id {type: string, description: "its id, like C012AB3CD"}
  - &channel {name: channel, in: query, required: true, schema: *id}
  - &bool {type: boolean}
  # Slack fails with status 200.
  - &replies {"200": {description: Done, content: {application/json: {schema: {properties: {ok: {enum: [true]}}}}}}}
  - &one_channel
    required: true
    content: {application/x-www-form-urlencoded: {schema: {required: [channel], properties: {channel: *id}}}}

paths:
  /auth.test:
    get: {operationId: auth_test, summary: Who is signed in, responses: *replies}
  /conversations.list:
    get:
      operationId: conversations_list
      summary: Channels
      responses: *replies
      parameters:
        - {name: types, in: query, schema: *text, description: "some of public_channel,private_channel,mpim,im"}
        - {name: exclude_archived, in: query, schema: *bool}
        - *limit
        - *cursor
  /conversations.info:
    get: {operationId: conversations_info, summary: One channel, parameters: [*channel], responses: *replies}
  /conversations.history:
    get:
      operationId: conversations_history
      summary: A channel's messages, newest first, without their replies
      responses: *replies
      parameters:
        - *channel
        - {name: oldest, in: query, schema: *text, description: a ts}
        - {name: latest, in: query, schema: *text, description: a ts}
        - *limit
        - *cursor
  /conversations.replies:
    get:
      operationId: conversations_replies
      summary: A thread
      responses: *replies
      parameters: [*channel, {name: ts, in: query, required: true, schema: *text}, *limit, *cursor]
  /conversations.members:
    get:
      operationId: conversations_members
      summary: Who is in a channel
      responses: *replies
      parameters: [*channel, *limit, *cursor]
  /chat.getPermalink:
    get:
      operationId: chat_getPermalink
      summary: A link to a message
      responses: *replies
      parameters: [*channel, {name: message_ts, in: query, required: true, schema: *text}]
  /users.list:
    get: {operationId: users_list, summary: People, parameters: [*limit, *cursor], responses: *replies}
  /users.info:
    get:
      operationId: users_info
      summary: One person
      responses: *replies
      parameters: [{name: user, in: query, required: true, schema: *text}]
  /users.lookupByEmail:
    get:
      operationId: users_lookupByEmail
      summary: The person with an address
      responses: *replies
      parameters: [{name: email, in: query, required: true, schema: *text}]
  /chat.postMessage:
    post:
      operationId: chat_postMessage
      summary: Write in a channel, or to a person by their id
      responses: *replies
      requestBody:
        required: true
        content:
          application/x-www-form-urlencoded:
            schema:
              required: [channel, text]
              properties: {channel: *id, text: *text, thread_ts: {type: string, description: the ts to reply to}}
  /chat.update:
    post:
      operationId: chat_update
      summary: Replace the text of your own message
      responses: *replies
      requestBody:
        required: true
        content:
          application/x-www-form-urlencoded:
            schema: {required: [channel, ts, text], properties: {channel: *id, ts: *text, text: *text}}
  /chat.delete:
    post:
      operationId: chat_delete
      summary: Erase a message
      responses: *replies
      requestBody:
        required: true
        content:
          application/x-www-form-urlencoded:
            schema: {required: [channel, ts], properties: {channel: *id, ts: *text}}
  /reactions.add:
    post:
      operationId: reactions_add
      summary: Put an emoji on a message
      responses: *replies
      requestBody:
        required: true
        content:
          application/x-www-form-urlencoded:
            schema:
              required: [channel, timestamp, name]
              properties:
                channel: *id
                timestamp: {type: string, description: the message's ts}
                name: {type: string, description: like thumbsup}
  /conversations.create:
    post:
      operationId: conversations_create
      summary: Start a channel
      responses: *replies
      requestBody:
        required: true
        content:
          application/x-www-form-urlencoded:
            schema: {required: [name], properties: {name: *text, is_private: *bool}}
  /conversations.join:
    post: {operationId: conversations_join, summary: Enter a public channel, requestBody: *one_channel, responses: *replies}
  /conversations.setTopic:
    post:
      operationId: conversations_setTopic
      summary: Replace a channel's topic
      responses: *replies
      requestBody:
        required: true
        content:
          application/x-www-form-urlencoded:
            schema: {required: [channel, topic], properties: {channel: *id, topic: *text}}
  /conversations.archive:
    post: {operationId: conversations_archive, summary: Close a channel for everyone, requestBody: *one_channel, responses: *replies}
