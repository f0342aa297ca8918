# Checks each pull request with no credentials for a cluster. Save it as .github/workflows/validate.yaml.
# The repository keeps its applications in apps/, and a copy of the platform's definitions and policies in platform/.
name: Validate

on: pull_request

permissions:
  contents: read

jobs:
  validate:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
          # A pull request is checked out as a merge, whose first parent is the branch that it goes into.
          fetch-depth: 2
      - uses: actions/setup-node@v6
        with:
          node-version: 24
      - name: Install cozy-apiserver
        env:
          # Set this variable of the repository to a git URL with a tag: git+https://HOST/cozy-apiserver.git#TAG
          SOURCE: ${{ vars.COZY_APISERVER_SOURCE }}
        run: npm install --global "$SOURCE"
      - name: Validate
        run: |
          previous="$RUNNER_TEMP/previous"
          git worktree add --quiet --detach "$previous" HEAD^1
          mkdir -p "$previous/apps"
          cozy-apiserver validate apps --previous "$previous/apps" --platform platform --strict -o github
