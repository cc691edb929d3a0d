package view

import "github.com/kiln-operator/kiln/internal/question"

// Trial is the outcome of asking a check once, from the plugin.
type Trial struct {
	// Of names the release or policy that has the check, as in "policy web".
	Of    string `json:"of"`
	Check string `json:"check"`
	// Answer is absent if the check was not asked.
	Answer  question.Verdict `json:"answer,omitempty"`
	Message string           `json:"message"`
	// Server is the scheme and host that were asked.
	Server  string       `json:"server,omitempty"`
	Queries []TrialQuery `json:"queries,omitempty"`
}

// TrialQuery is a query as it was sent, and what it gave.
type TrialQuery struct {
	Query  string `json:"query"`
	Result string `json:"result"`
}
