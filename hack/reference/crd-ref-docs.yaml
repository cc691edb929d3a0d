# How crd-ref-docs writes docs/reference/api.md from the types in api/v1alpha1. "make generate" runs it.
processor:
  ignoreTypes: ["(BatchRelease|ReleasePolicy|ReleaseClass|ReleaseFreeze)List$"]
  ignoreFields: ["TypeMeta$"]
