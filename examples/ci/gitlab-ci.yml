# Save as .gitlab-ci.yml, with ci/mcpbr.sh beside it. Add ANTHROPIC_API_KEY as a masked CI/CD variable.
.mcpbr:
  image:
    name: ghcr.io/OWNER/mcpbr-action:1
    entrypoint: [""]
  services: [docker:dind]
  variables:
    DOCKER_HOST: tcp://docker:2375
    DOCKER_TLS_CERTDIR: ""
  cache: &reference
    key: mcpbr-reference
    paths: [mcpbr-reference]
    unprotect: true # merge requests read what the default branch wrote
    when: always # a failing verdict is a reference too
  artifacts:
    when: always
    paths: [mcpbr-results]
    reports:
      junit: mcpbr-results/junit.xml

mcpbr-reference:
  extends: .mcpbr
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  script: [sh ci/mcpbr.sh record]

mcpbr:
  extends: .mcpbr
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  cache:
    <<: *reference
    policy: pull
  script: [sh ci/mcpbr.sh compare]
