package v1alpha1

// FieldManager is the field manager of Kiln's writes. The admission rules let only such writes change or end a
// hold, and remove their managedFields entry. This guards against accidents and is no security boundary:
// whoever may patch a workload may also take it over.
const FieldManager = "kiln"

// PluginFieldManager is the field manager of what kubectl kiln writes to a release.
const PluginFieldManager = "kubectl-kiln"

// Finalizer delays the deletion of a release until it has rolled back or stopped and its End checks have run,
// and that of a policy until its labels are off its workloads.
const Finalizer = "release.kiln.dev/hand-back"

// Hold says whether Kiln holds a workload, which keeps its own controller from rolling out a new pod template. It is
// the value of LabelHold.
type Hold string

// The states of a workload's hold.
const (
	// HoldNone is a workload without the label.
	HoldNone Hold = ""
	// HoldWatching means that the next change of the pod template will be held.
	HoldWatching Hold = "watching"
	// HoldHeld means that the workload's own controller replaces only the pods that Kiln allows.
	HoldHeld Hold = "held"
	// HoldOff means that a person has taken the workload over, and Kiln leaves it alone.
	HoldOff Hold = "off"
)

// Labels on workloads. A Deployment's state is all in labels, because its annotations are copied
// to its ReplicaSets and back.
const (
	// LabelHold says whether Kiln holds the workload. Its value is a Hold.
	LabelHold = "kiln.dev/hold"
	// LabelRelease is the name of a release. On a workload it is the lock: only that release may change the
	// workload. On a pod it names the release that rolled the pod out, and on a Job the release whose check it
	// runs.
	LabelRelease = "kiln.dev/release"
	// LabelRemote is "true" if the release that has the lock is in another cluster.
	LabelRemote = "kiln.dev/remote"
	// LabelAfterRelease is the value that LabelHold gets when the hold ends.
	LabelAfterRelease = "kiln.dev/after-release"
	// LabelPolicy names the policy that watches a workload, or that created a release. The workload's saved
	// revisions have it too.
	LabelPolicy = "kiln.dev/policy"
	// LabelSize is the replica count that the release last gave the workload.
	LabelSize = "kiln.dev/size"
	// LabelBorrowedPaused keeps a held Deployment's own spec.paused, "true" or "false", to restore when the hold
	// ends.
	LabelBorrowedPaused = "kiln.dev/borrowed-paused"
)

// Annotations that Kiln writes on a held workload. The hold rule copies each into the update strategy in its spec.
const (
	AnnotationPartition      = "kiln.dev/partition"
	AnnotationMaxSurge       = "kiln.dev/max-surge"
	AnnotationMaxUnavailable = "kiln.dev/max-unavailable"
	// AnnotationNodes lists, separated by commas, the host names of the nodes that an Advanced DaemonSet may
	// update.
	AnnotationNodes = "kiln.dev/nodes"
)

// Annotations in which the hold rule keeps the values that it has overwritten, to restore when the hold ends.
// Empty means that the field was unset.
const (
	AnnotationBorrowedPartition      = "kiln.dev/borrowed-partition"
	AnnotationBorrowedMaxSurge       = "kiln.dev/borrowed-max-surge"
	AnnotationBorrowedMaxUnavailable = "kiln.dev/borrowed-max-unavailable"
	AnnotationBorrowedUpdateType     = "kiln.dev/borrowed-update-type"
)

// PartitionAll is a partition larger than any workload, so that no pod is updated however far it is scaled up.
const PartitionAll = 1000000000

// Labels on the ReplicaSets of a held Deployment, read by the pin rule.
const (
	// LabelPin is the replica count at which the pin rule keeps the ReplicaSet.
	LabelPin = "kiln.dev/pin"
	// LabelPinAt is the Deployment's replica count when LabelPin was set.
	LabelPinAt = "kiln.dev/pin-at"
	// LabelPinStable is "true" on the ReplicaSet that takes the difference if the Deployment is scaled. Pinned at
	// 8 of 10, it gets 10 when the Deployment is scaled to 12.
	LabelPinStable = "kiln.dev/pin-stable"
)

// Labels and conditions on pods.
const (
	// LabelBatch is the number of the batch that rolled the pod out.
	LabelBatch = "kiln.dev/batch"
	// LabelCanary is "true" on a canary Deployment and its pods.
	LabelCanary = "kiln.dev/canary"
	// LabelBaked is the label that Kiln's preNormal lifecycle hook on a CloneSet waits for, under the style Surge.
	// While it waits, OpenKruise does not count the new pods as available, and so keeps the old ones. No pod ever
	// gets the label: the hook is removed once the batch has baked.
	LabelBaked = "kiln.dev/baked"
	// ConditionTraffic is the readiness gate, and the pod condition, that keeps a new pod out of its Services.
	ConditionTraffic = "kiln.dev/traffic"
)

// Labels and annotations on the ControllerRevisions that Kiln creates for a workload: its saved revisions, and the one
// that turns the readiness gate on.
const (
	// LabelWorkload is the UID of the workload that the ControllerRevision belongs to.
	LabelWorkload = "kiln.dev/workload"
	// AnnotationRejected lists, separated by commas, the revisions that were rolled back.
	AnnotationRejected = "kiln.dev/rejected"
	// AnnotationWorkloadName is the workload's kind and name, as in Deployment.apps/web. A workload that is
	// restored or created again has a new UID, and finds its saved revisions by this.
	AnnotationWorkloadName = "kiln.dev/workload-name"
	// AnnotationStopped lists, separated by commas, the revisions whose release a person stopped.
	AnnotationStopped = "kiln.dev/stopped"
	// AnnotationReleased lists, separated by commas, the last revisions that were stable, ending with this one. A return
	// to one of them drops those after it.
	AnnotationReleased = "kiln.dev/released"
	// AnnotationBypassed is a revision that reached every pod without a release, because the workload was created
	// again.
	AnnotationBypassed = "kiln.dev/bypassed"
	// AnnotationMutated is two revisions, FROM,TO. Another admission rule turned the first into the second during
	// a write of Kiln's, so the second is not a user's edit.
	AnnotationMutated = "kiln.dev/mutated"
	// AnnotationLastApply stores the template's part of managedFields and of kubectl's last-applied annotation,
	// for a rollback to restore.
	AnnotationLastApply = "kiln.dev/last-apply"
	// LabelGate is "true" on the ControllerRevision that tells the traffic rule to add the readiness gate to a
	// workload's new pods.
	LabelGate = "kiln.dev/gate"
	// AnnotationGateOwner is the UID of the controller whose new pods get the readiness gate.
	AnnotationGateOwner = "kiln.dev/gate-owner"
	// AnnotationGateRevision, if not empty, is the controller-revision-hash of those pods.
	AnnotationGateRevision = "kiln.dev/gate-revision"
	// AnnotationGateActive is set to "true" by the traffic rule once it has seen that ControllerRevision, which
	// tells Kiln that pods may be started.
	AnnotationGateActive = "kiln.dev/gate-active"
)

// Annotations on a release. A backup keeps them, although it drops the status.
const (
	// AnnotationStartedAs is NAME/CHANGE/UID as they were when the release started, where CHANGE is a hash of its
	// action and targets. A release with the same name and change but another UID was restored from a backup.
	AnnotationStartedAs = "kiln.dev/started-as"
	// AnnotationResult is the Result of a release that has finished.
	AnnotationResult = "kiln.dev/result"
	// AnnotationWithoutRouting is "true" on a release that takes no routing from its class, because its policy gives none of its
	// workloads a Service. A required class ignores it.
	AnnotationWithoutRouting = "kiln.dev/without-routing"
)

// Labels and annotations on routes, and on the Services that Kiln makes for them.
const (
	// LabelRoute is RouteSplit on a route that has a split annotation. A person sets it to RouteOff to take the route back.
	LabelRoute = "kiln.dev/route"
	// AnnotationSplitPrefix, followed by the name of a Service, is the annotation that says how a route splits that
	// Service's requests. The route rule carries it into the route's rules.
	AnnotationSplitPrefix = "split.kiln.dev/"
	// LabelService is on the two Services that Kiln makes. It names the Service that they stand in for.
	LabelService = "kiln.dev/service"
	// AnnotationVersionLabel is on those too. It is the key that Kiln has added to the selector.
	AnnotationVersionLabel = "kiln.dev/version-label"
)

// The values of LabelRoute.
const (
	RouteSplit = "split"
	RouteOff   = "off"
)

// Labels and annotations on policies.
const (
	// LabelClusterPolicy names the ClusterReleasePolicy that keeps a ReleasePolicy. Its releases have it too.
	LabelClusterPolicy = "kiln.dev/cluster-policy"
	// LabelRequired is "true" if that ClusterReleasePolicy is required.
	LabelRequired = "kiln.dev/required"
	// AnnotationWithoutKruise makes a policy's selector leave out OpenKruise's workloads. An admission rule adds it if the
	// author may not patch those.
	AnnotationWithoutKruise = "kiln.dev/without-kruise"
)

// LabelCheck names the check that a Job was created for.
const LabelCheck = "kiln.dev/check"

// Annotations that say who did what.
const (
	// AnnotationAuthor lists users, one on each line. On a held workload they are those who have changed its pod template,
	// and on a release its authors. The latest is last. Only the admission rules and the operator can write it.
	AnnotationAuthor = "kiln.dev/author"
	// AnnotationTakenOverBy is the user who labelled a workload of a ClusterReleasePolicy kiln.dev/hold=off. An admission
	// rule writes it, and removes it with that label.
	AnnotationTakenOverBy = "kiln.dev/taken-over-by"
	// AnnotationDecisions has a line for each of the last writes that steered a release, from which the operator fills in
	// status.decisions. Only the admission rules can write it.
	AnnotationDecisions = "kiln.dev/decisions"
	// AnnotationReason, set in the same write that steers a release, is that decision's reason. It counts only for the
	// write that sets or changes it. The admission rule removes the plugin's, and leaves any other.
	AnnotationReason = "kiln.dev/reason"
)
