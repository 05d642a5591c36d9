# GitHub's repositories, issues and pull requests. github.openapi.yaml stands in for the spec.
spec: https://raw.githubusercontent.com/github/rest-api-description/main/descriptions/api.github.com/api.github.com.json
id: api.github.com
prefix: github
variables:
  GITHUB_TOKEN: optional
headers:
  Accept: application/vnd.github+json
  Authorization: Bearer ${GITHUB_TOKEN}
  X-GitHub-Api-Version: "2022-11-28" # GitHub supports it until March 2028
operations:
  users/get-authenticated:
    fields: login, name, public_repos, html_url
  repos/list-for-authenticated-user:
    fields: full_name, private, description, language, open_issues_count, updated_at
  repos/get:
    fields: >-
      full_name, description, private, archived, default_branch, stars=stargazers_count, forks=forks_count,
      open_issues_count, topics[], updated_at, html_url
  repos/get-content:
    slashes: [path]
    fields: path, type, size, sha, target, content|base64
  issues/list-for-repo:
    fields: number, title, state, author=user.login, labels[].name, comments, updated_at
  issues/get:
    fields: number, title, state, author=user.login, labels[].name, comments, updated_at, body
  issues/list-comments:
    fields: id, author=user.login, created_at, body
  pulls/list:
    fields: number, title, state, author=user.login, draft, head=head.ref, base=base.ref, updated_at
  pulls/get:
    fields: >-
      number, title, state, author=user.login, draft, head=head.ref, base=base.ref, updated_at, head_sha=head.sha, merged,
      mergeable, commits, additions, deletions, changed_files, body
  search/issues-and-pull-requests:
    fields: >-
      total=total_count, incomplete=incomplete_results,
      items{number, title, state, author=user.login, comments, updated_at, html_url}
  issues/create:
    class: [write, send]
    risk: low
    fields: number, html_url
  issues/update:
    class: write
    risk: low
    fields: number, state, html_url
  issues/create-comment:
    class: send
    risk: low
    fields: id, html_url
  issues/add-labels:
    class: write
    risk: low
    fields: id, name
  pulls/create:
    class: [write, send]
    risk: medium
    fields: number, html_url
  pulls/merge:
    class: write
    risk: high
    fields: merged, message, sha
