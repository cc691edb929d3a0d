package view

// Coverage is what a class, a cluster policy or a freeze would apply to. Its JSON form is the output of plan -o json.
type Coverage struct {
	Kind    string `json:"kind"`
	Name    string `json:"name"`
	Summary string `json:"summary"`
	// Items are workloads, or for a freeze unfinished releases.
	Items    []Covered `json:"items"`
	Warnings []string  `json:"warnings,omitempty"`
}

// Covered is one thing that it would apply to.
type Covered struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Effect says what would happen to it, and Refused that this is the refusal of its next release.
	Effect  string `json:"effect"`
	Refused bool   `json:"refused,omitempty"`
}
