name: upload-artifact stand-in
description: act's artifact server does not speak version 7, so this leaves the archive in $UPLOADS.
inputs:
  name:
    description: The artifact's name, which a run can use once.
  path:
    description: A folder.
  include-hidden-files:
    description: Always taken as true.
  if-no-files-found:
    description: Always taken as error.
  overwrite:
    description: Whether it may replace an artifact of the same name.
runs:
  using: composite
  steps:
    - name: Keep the archive
      shell: bash
      env:
        NAME: ${{ inputs.name }}
        FOLDER: ${{ inputs.path }}
        OVERWRITE: ${{ inputs.overwrite }}
      run: |
        shopt -s dotglob
        test -z "${STORAGE_QUOTA_IS_USED_UP:-}"
        test "$OVERWRITE" = true || test ! -e "$UPLOADS/$NAME.zip"
        cd "$FOLDER"
        python3 -m zipfile --create "$UPLOADS/$NAME.zip" ./*
