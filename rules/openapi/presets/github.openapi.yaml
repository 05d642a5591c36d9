# The operations of the github preset, with the parameters that a model needs. Tests hold it against GitHub's own document.
openapi: 3.0.3
info: {title: GitHub, version: "2022-11-28", description: "Repositories, issues and pull requests"}
servers: [{url: "https://api.github.com"}]

x-parts:
  - &owner {name: owner, in: path, required: true, schema: &text {type: string}}
  - &repo {name: repo, in: path, required: true, schema: *text}
  - &issue {name: issue_number, in: path, required: true, schema: &int {type: integer}}
  - &pull {name: pull_number, in: path, required: true, schema: *int}
  - &state {name: state, in: query, schema: {type: string, enum: [open, closed, all]}}
  - &direction {name: direction, in: query, schema: &order {type: string, enum: [asc, desc]}}
  - &since {name: since, in: query, schema: {type: string, format: date-time}}
  - &per_page {name: per_page, in: query, schema: *int}
  - &page {name: page, in: query, schema: *int}
  - &texts {type: array, items: *text}

paths:
  /user:
    get: {operationId: users/get-authenticated, summary: Who is signed in}
  /user/repos:
    get:
      operationId: repos/list-for-authenticated-user
      summary: Their repositories
      parameters:
        - {name: visibility, in: query, schema: {type: string, enum: [all, public, private]}}
        - {name: sort, in: query, schema: {type: string, enum: [created, updated, pushed, full_name]}}
        - *direction
        - *per_page
        - *page
  /repos/{owner}/{repo}:
    get: {operationId: repos/get, summary: One repository, parameters: [*owner, *repo]}
  /repos/{owner}/{repo}/contents/{path}:
    get:
      operationId: repos/get-content
      summary: A file's text, decoded (past 1 MB, encoding is none and it is empty), or a folder's first 1,000
      parameters:
        - *owner
        - *repo
        - {name: path, in: path, required: true, schema: *text, description: empty for the top folder}
        - {name: ref, in: query, schema: *text, description: "branch, tag or commit"}
  /repos/{owner}/{repo}/issues:
    parameters: [*owner, *repo]
    get:
      operationId: issues/list-for-repo
      summary: Issues and pull requests, the open ones unless state says otherwise
      parameters:
        - *state
        - {name: labels, in: query, schema: *text, description: comma-separated}
        - {name: assignee, in: query, schema: *text}
        - {name: creator, in: query, schema: *text}
        - {name: milestone, in: query, schema: *text}
        - {name: sort, in: query, schema: {type: string, enum: [created, updated, comments]}}
        - *direction
        - *since
        - *per_page
        - *page
        # GitHub's document omits it, but its links carry it, and deep pages get 422 without it.
        - {name: after, in: query, schema: *text, description: the cursor in next_params}
    post:
      operationId: issues/create
      summary: Open an issue
      requestBody:
        required: true
        content:
          application/json:
            schema:
              required: [title]
              properties: {title: *text, body: *text, labels: *texts, assignees: *texts, milestone: *int}
  /repos/{owner}/{repo}/issues/{issue_number}:
    parameters: [*owner, *repo, *issue]
    get: {operationId: issues/get, summary: One issue}
    patch:
      operationId: issues/update
      summary: Edit, close or reopen an issue
      requestBody:
        content:
          application/json:
            schema:
              properties:
                title: *text
                body: *text
                state: {type: string, enum: [open, closed]}
                state_reason: {type: string, enum: [completed, not_planned, duplicate, reopened]}
                labels: {type: array, items: *text, description: "replaces them all; to add, use issues_add_labels"}
                assignees: {type: array, items: *text, description: "replaces them all; to add, use issues_add_assignees"}
                milestone: *int
  /repos/{owner}/{repo}/issues/{issue_number}/comments:
    parameters: [*owner, *repo, *issue]
    get:
      operationId: issues/list-comments
      summary: Comments on an issue or pull request
      parameters: [*since, *per_page, *page]
    post:
      operationId: issues/create-comment
      summary: Comment on an issue or pull request
      requestBody:
        required: true
        content:
          application/json:
            schema: {required: [body], properties: {body: *text}}
  /repos/{owner}/{repo}/issues/{issue_number}/labels:
    post:
      operationId: issues/add-labels
      summary: Label an issue or pull request
      parameters: [*owner, *repo, *issue]
      requestBody:
        required: true
        content:
          application/json:
            schema: {required: [labels], properties: {labels: *texts}}
  /repos/{owner}/{repo}/issues/{issue_number}/assignees:
    post:
      operationId: issues/add-assignees
      summary: Assign more people to an issue or pull request
      parameters: [*owner, *repo, *issue]
      requestBody:
        required: true
        content:
          application/json:
            schema: {required: [assignees], properties: {assignees: *texts}}
  /repos/{owner}/{repo}/pulls:
    parameters: [*owner, *repo]
    get:
      operationId: pulls/list
      summary: Pull requests
      parameters:
        - *state
        - {name: head, in: query, schema: *text, description: "user:branch"}
        - {name: base, in: query, schema: *text}
        - {name: sort, in: query, schema: {type: string, enum: [created, updated, popularity, long-running]}}
        - *direction
        - *per_page
        - *page
    post:
      operationId: pulls/create
      summary: Ask to merge head into base
      requestBody:
        required: true
        content:
          application/json:
            schema:
              required: [title, head, base]
              properties:
                title: *text
                head: *text
                base: *text
                body: *text
                draft: {type: boolean}
                maintainer_can_modify: {type: boolean}
  /repos/{owner}/{repo}/pulls/{pull_number}:
    get: {operationId: pulls/get, summary: One pull request, parameters: [*owner, *repo, *pull]}
  /repos/{owner}/{repo}/pulls/{pull_number}/merge:
    put:
      operationId: pulls/merge
      summary: Merge a pull request
      parameters: [*owner, *repo, *pull]
      requestBody:
        content:
          application/json:
            schema:
              properties:
                merge_method: {type: string, enum: [merge, squash, rebase]}
                commit_title: *text
                commit_message: *text
                sha: {type: string, description: merge only if this is still the head}
  /search/issues:
    get:
      operationId: search/issues-and-pull-requests
      summary: Search issues or pull requests
      parameters:
        - {name: q, in: query, required: true, schema: *text, description: "with is:issue or is:pull-request, like repo:o/r is:issue crash"}
        - {name: sort, in: query, schema: {type: string, enum: [comments, reactions, interactions, created, updated]}}
        - {name: order, in: query, schema: *order}
        - *per_page
        - *page
