package v1alpha1

// ConditionMisconfigured is on a policy while something in its strategy would make a release fail, be refused or go
// unchecked. It is true or absent. Its reason is ReasonInvalidStrategy, or one of those below.
const ConditionMisconfigured = "Misconfigured"

// Further reasons of the condition Misconfigured.
const (
	// ReasonMissingDependency means that the class does not exist, or that a Secret or CronJob that the strategy names
	// does not exist, lacks a key, or cannot be read.
	ReasonMissingDependency = "MissingDependency"
	// ReasonIneffectiveCheck means that a check would test nothing, as when its batch never comes.
	ReasonIneffectiveCheck = "IneffectiveCheck"
)
