package release

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
)

var results = []api.Result{api.ResultSucceeded, api.ResultRolledBack, api.ResultCanceled, api.ResultSuperseded, api.ResultFailed}

// Annotations is a release's annotations with those that tell it from its restored copy. It is for a release that
// starts, or has finished.
func Annotations(release *api.BatchRelease) map[string]string {
	annotations := map[string]string{}
	maps.Copy(annotations, release.Annotations)
	if hidesAuthor(release) && !release.Finished() {
		// It is about to be refused. Without its mark it would start, if that status were never written.
		return annotations
	}
	if claimsRestored(release) {
		delete(annotations, api.AnnotationAuthor)
		delete(annotations, api.AnnotationDecisions)
	}
	annotations[api.AnnotationStartedAs] = identity(release) + string(release.UID)
	delete(annotations, api.AnnotationResult)
	if release.Finished() {
		annotations[api.AnnotationResult] = string(release.Status.Result)
	}
	return annotations
}

// claimsRestored reports whether a release came with the mark of an earlier one of its name. So that a backup can be
// restored, the rights policy lets such a release bring any author and decisions along. They are not believed.
func claimsRestored(release *api.BatchRelease) bool {
	startedAs := release.Annotations[api.AnnotationStartedAs]
	return strings.HasPrefix(startedAs, release.Name+"/") && !strings.HasSuffix(startedAs, "/"+string(release.UID))
}

// hidesAuthor reports whether a release needs a second person, but came in as one from a backup. The rights policy has
// then not refused an approval that it was created with, and cannot tell whose later one to refuse.
func hidesAuthor(release *api.BatchRelease) bool {
	return claimsRestored(release) && release.EffectiveStrategy().NeedsOthers()
}

// identity is what a release and its restored copy have in common. The fields in it cannot be edited.
func identity(release *api.BatchRelease) string {
	// Whatever the API server has stored can be encoded.
	targets, _ := json.Marshal(release.Spec.Targets)
	return fmt.Sprintf("%s/%.5x/", release.Name, sha256.Sum256(append(targets, release.Spec.Action...)))
}

// restoredAs is how a release must end that has run before under another UID; for any other release it is empty. Its
// targets may have moved on since, and its approvals were for other pods. A copy with another name or change is a new release.
func restoredAs(release *api.BatchRelease) (result api.Result, message string) {
	uid, same := strings.CutPrefix(release.Annotations[api.AnnotationStartedAs], identity(release))
	if release.Status.StartTime != nil || !same || uid == string(release.UID) {
		return "", ""
	}
	if result := api.Result(release.Annotations[api.AnnotationResult]); slices.Contains(results, result) {
		return result, "it had finished as " + string(result) + ", and does not run again"
	}
	return api.ResultFailed, "it had not finished, and does not go on; its targets are as they were restored, so release them again or roll them back"
}
