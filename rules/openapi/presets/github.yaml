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
    fields: full_name, private, fork, archived, description, language, open_issues_count, updated_at
  repos/get:
    fields: >-
      full_name, description, private, archived, fork_of=parent.full_name, default_branch, stars=stargazers_count,
      forks=forks_count, open_issues_count, has_issues, can_push=permissions.push, topics[],
      updated_at, html_url
  repos/get-content:
    slashes: [path]
    # Not download_url, which holds a token if the repository is private.
    fields: path, type, size, sha, target, submodule_git_url, encoding, content|base64
  issues/list-for-repo:
    fields: >-
      number, title, state, author=user.login, labels[].name, assignees[].login, comments, updated_at,
      pull_request=pull_request.html_url
  issues/get:
    fields: >-
      number, title, state, state_reason, locked, author=user.login, labels[].name, assignees[].login,
      milestone{number, title}, comments, updated_at, pull_request=pull_request.html_url, html_url, body
  issues/list-comments:
    fields: id, author=user.login, created_at, body
  pulls/list:
    fields: >-
      number, title, state, merged_at, author=user.login, draft, head=head.ref, head_repo=head.repo.full_name,
      base=base.ref, updated_at
  pulls/get:
    fields: >-
      number, title, state, author=user.login, draft, head=head.ref, head_repo=head.repo.full_name, base=base.ref,
      updated_at, head_sha=head.sha, merged, mergeable, mergeable_state, labels[].name, assignees[].login,
      requested_reviewers[].login, commits, additions, deletions, changed_files, body
  search/issues-and-pull-requests:
    fields: >-
      total=total_count, incomplete=incomplete_results, items{number, title, state, author=user.login, labels[].name,
      assignees[].login, comments, updated_at, pull_request=pull_request.html_url, html_url}
  # Without push access, GitHub drops labels, assignees and a milestone and says nothing, so each result shows them.
  issues/create:
    class: [write, send]
    risk: low
    fields: &written number, state, labels[].name, assignees[].login, milestone=milestone.number, html_url
  issues/update:
    class: write
    risk: low
    fields: *written
  issues/create-comment:
    class: send
    risk: low
    fields: id, html_url
  issues/add-labels:
    class: write
    risk: low
    fields: id, name
  issues/add-assignees:
    class: write
    risk: low
    fields: number, assignees[].login
  pulls/create:
    class: [write, send]
    risk: medium
    fields: number, html_url
  pulls/merge:
    class: write
    risk: high
    fields: merged, message, sha
