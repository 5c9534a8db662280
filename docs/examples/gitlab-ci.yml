# For .gitlab-ci.yml, with gate.sh copied to ci/. Set the variables GRAPHTRIAGE_URL,
# GRAPHTRIAGE_PROJECT and, masked, GRAPHTRIAGE_TOKEN. An earlier job leaves model.pb as an artifact.
graphtriage:
  stage: test
  image:
    name: curlimages/curl:8.11.1
    entrypoint: [""]
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  script:
    # A merge request has no CI_COMMIT_BRANCH, so a fork's main is never taken for the baseline.
    - sh ci/gate.sh model.pb "${CI_COMMIT_BRANCH:-merge-requests/$CI_MERGE_REQUEST_IID}" "$CI_COMMIT_SHA"
  artifacts:
    when: always
    reports:
      junit: graphtriage.xml
