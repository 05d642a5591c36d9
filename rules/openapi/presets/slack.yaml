# Slack's channels, messages and people. slack.openapi.yaml stands in for the spec.
spec: https://raw.githubusercontent.com/slackapi/slack-api-specs/master/web-api/slack_web_openapi_v2.json
id: slack.com
prefix: slack
variables:
  SLACK_BOT_TOKEN: optional
headers:
  Authorization: Bearer ${SLACK_BOT_TOKEN}
operations:
  auth_test:
    class: read
    resources: []
    fields: team, user, user_id, url
  conversations_list:
    class: read
    fields: >-
      channels{id, name, user, is_private, is_archived, is_member, num_members, topic=topic.value},
      next_cursor=response_metadata.next_cursor
  conversations_info:
    class: read
    resources: [channel]
    fields: &channel >-
      channel{id, name, user, is_private, is_archived, is_member, is_ext_shared, topic=topic.value, purpose=purpose.value}
  conversations_history:
    class: read
    resources: [channel]
    fields: &messages >-
      messages{ts, user, bot_id, subtype, text, thread_ts, reply_count, attachments[].fallback, files[].name,
      reactions[].name}, has_more, next_cursor=response_metadata.next_cursor
  conversations_replies:
    class: read
    resources: [channel]
    fields: *messages
  conversations_members:
    class: read
    resources: [channel]
    fields: members, next_cursor=response_metadata.next_cursor
  chat_getPermalink:
    class: read
    resources: [channel]
    fields: permalink
  users_list:
    class: read
    fields: >-
      members{id, name, real_name, email=profile.email, is_bot, deleted}, next_cursor=response_metadata.next_cursor
  users_info:
    class: read
    fields: &user user{id, name, real_name, email=profile.email, title=profile.title, tz, is_bot, deleted}
  users_lookupByEmail:
    class: read
    fields: *user

  # Whatever shows new words in a channel is a send to it.
  chat_postMessage: {class: send, contacts: [channel], risk: low, fields: "channel, ts, warning"}
  chat_update: {class: [write, send], contacts: [channel], resources: [channel], risk: low, fields: "channel, ts, warning"}
  chat_delete: {class: delete, resources: [channel], risk: medium, fields: "channel, ts"}
  reactions_add: {class: send, contacts: [channel], risk: low, fields: ok}
  conversations_create: {class: write, resources: [name], risk: low, fields: *channel}
  conversations_join: {class: write, resources: [channel], risk: low, fields: *channel}
  conversations_setTopic: {class: [write, send], contacts: [channel], resources: [channel], risk: low, fields: *channel}
  conversations_archive: {class: delete, resources: [channel], risk: high, fields: ok}
