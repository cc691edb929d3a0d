package soak

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"sync"

	webhook "github.com/kiln-operator/kiln/api/webhook/v1alpha1"
)

// The paths of the server for checks.
const (
	pathPass = "/pass"
	pathFail = "/fail"
	// pathSlow passes when it is asked for the second time.
	pathSlow = "/slow"
	// pathBroken does too, and gives a broken answer the first time.
	pathBroken = "/broken"
)

func startWebhook(report *Report) *httptest.Server {
	type question struct {
		release, check string
		batch          webhook.Batch
	}
	var asked sync.Map
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request webhook.Request
		if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		q := question{release: request.Release.UID, check: request.Check.Name}
		if request.Batch != nil {
			q.batch = *request.Batch
		}
		reply := webhook.Reply{Status: webhook.StatusOK}
		if _, again := asked.LoadOrStore(q, true); r.URL.Path == pathSlow && !again {
			reply.Status = webhook.StatusProcessing
		} else if r.URL.Path == pathBroken && !again {
			http.Error(w, "meant to be broken", http.StatusBadGateway)
			return
		} else if r.URL.Path == pathFail {
			reply = webhook.Reply{Status: webhook.StatusError, Message: "meant to fail"}
		}
		report.count("checks answered", request.Check.At)
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(reply) // The operator may have been killed.
	}))
}
