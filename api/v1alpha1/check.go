package v1alpha1

import "k8s.io/apimachinery/pkg/util/intstr"

// CheckPoint is when a check is asked.
//
// +kubebuilder:validation:MaxLength=16
// +kubebuilder:validation:Enum=Start;Smoke;Bake;Finish;End
type CheckPoint string

// The check points.
const (
	AtStart  CheckPoint = "Start"
	AtSmoke  CheckPoint = "Smoke"
	AtBake   CheckPoint = "Bake"
	AtFinish CheckPoint = "Finish"
	AtEnd    CheckPoint = "End"
)

// ErrorPolicy is what a check that cannot be asked counts as.
//
// +kubebuilder:validation:MaxLength=16
// +kubebuilder:validation:Enum=Fail;Ignore
type ErrorPolicy string

// The error policies.
const (
	OnErrorFail   ErrorPolicy = "Fail"
	OnErrorIgnore ErrorPolicy = "Ignore"
)

// Check is a question whose answer can fail a batch.
//
// +kubebuilder:validation:XValidation:rule="[has(self.webhook), has(self.podHTTP), has(self.prometheus), has(self.job)].exists_one(x, x)",message="a check needs exactly one of webhook, podHTTP, prometheus and job"
// +kubebuilder:validation:XValidation:rule="self.at != 'End' || !has(self.batches)",message="an End check belongs to no batch",fieldPath=".batches"
// +kubebuilder:validation:XValidation:rule="!has(self.podHTTP) || !(self.at in ['Start', 'End'])",message="podHTTP needs the batch's pods: use Smoke, Bake or Finish",fieldPath=".at"
type Check struct {
	// name identifies the check in the status.
	// +kubebuilder:validation:MaxLength=40
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`

	// at is when the check is asked: Start (before a batch moves pods), Smoke (before its pods get
	// traffic), Bake (throughout the bake), Finish (after it), or End (once, to hear the result).
	At CheckPoint `json:"at"`

	// batches limits the check to the batches with these numbers. The default is all.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=100
	// +kubebuilder:validation:items:Minimum=1
	// +kubebuilder:validation:items:Maximum=1000000
	// +listType=set
	// +optional
	Batches []int32 `json:"batches,omitempty"`

	// delay is the time before the first question of each batch. At Bake it is counted from when the bake
	// first starts. Set it to the range of a query, such as 1m for rate(errors[1m]), to leave older samples out.
	// +optional
	Delay Duration `json:"delay,omitempty"`

	// interval is the time from one answer to the next question. The default is 10s.
	// +kubebuilder:validation:XValidation:rule="self.matches('[1-9]')",message="must be more than zero"
	// +optional
	Interval Duration `json:"interval,omitempty"`

	// timeout is the longest the check may go without passing or failing, after which it counts as
	// broken. The default is 10m, and 1m at End. One HTTP request gets 30s at most.
	// +kubebuilder:validation:XValidation:rule="self.matches('[1-9]')",message="must be more than zero"
	// +optional
	Timeout Duration `json:"timeout,omitempty"`

	// failureLimit is how many failed answers are put up with in a batch. The default is 0.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=10000
	// +optional
	FailureLimit int32 `json:"failureLimit,omitempty"`

	// errorLimit is how many broken answers in a row are put up with, such as a refused connection or
	// HTTP 500. The default is 3, or failureLimit if that is more.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=10000
	// +optional
	ErrorLimit *int32 `json:"errorLimit,omitempty"`

	// onError is what a broken check counts as: Fail (the default) or Ignore.
	// +optional
	OnError ErrorPolicy `json:"onError,omitempty"`

	// webhook passes when a POST that describes the batch is answered 2xx.
	// +optional
	Webhook *WebhookCheck `json:"webhook,omitempty"`

	// podHTTP passes when a GET on every new pod of the batch succeeds.
	// +optional
	PodHTTP *PodHTTPCheck `json:"podHTTP,omitempty"`

	// prometheus passes when a query stays within bounds.
	// +optional
	Prometheus *PrometheusCheck `json:"prometheus,omitempty"`

	// job passes when a Job made from a CronJob's template completes.
	// +optional
	Job *JobCheck `json:"job,omitempty"`
}

// Endpoint is an HTTP server and how to trust and log in to it.
type Endpoint struct {
	// url is an http or https address, without credentials.
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:Pattern=`^https?://[^/?#@\s]+([/?][^\s]*)?$`
	URL string `json:"url"`

	// ca holds PEM certificates to trust in place of the system's.
	// +kubebuilder:validation:MaxLength=16384
	// +optional
	CA string `json:"ca,omitempty"`

	// secretName names a Secret in this namespace with the key "token" (sent as a bearer token), or
	// "username" and "password".
	// +optional
	SecretName ObjectName `json:"secretName,omitempty"`
}

// WebhookCheck asks an HTTP server.
type WebhookCheck struct {
	Endpoint `json:",inline"`
}

// PodHTTPCheck asks each new pod.
//
// +kubebuilder:validation:XValidation:rule="self.?scheme.orValue('HTTP') == 'HTTPS' || !(has(self.ca) || has(self.serverName))",message="ca and serverName need scheme HTTPS",fieldPath=".scheme"
type PodHTTPCheck struct {
	// port is a port number, or the name of a container port.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=15
	// +kubebuilder:validation:Pattern=`^[-a-z0-9]*[a-z][-a-z0-9]*$`
	// +kubebuilder:validation:XValidation:rule="type(self) in [string] || self >= 1 && self <= 65535",message="must be a number from 1 to 65535 or a port's name"
	Port intstr.IntOrString `json:"port"`

	// path is the path and query to get. The default is /.
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:Pattern=`^/\S*$`
	// +optional
	Path string `json:"path,omitempty"`

	// scheme is HTTP (the default) or HTTPS.
	// +kubebuilder:validation:MaxLength=8
	// +kubebuilder:validation:Enum=HTTP;HTTPS
	// +optional
	Scheme string `json:"scheme,omitempty"`

	// ca holds PEM certificates to trust in place of the system's.
	// +kubebuilder:validation:MaxLength=16384
	// +optional
	CA string `json:"ca,omitempty"`

	// serverName is the name that the pod's certificate must have. The default is the pod's address.
	// +optional
	ServerName ObjectName `json:"serverName,omitempty"`
}

// PrometheusCheck runs an instant query. Every sample must lie within min and max; no data, NaN,
// an infinite value and an answer with a warning are no pass.
//
// +kubebuilder:validation:XValidation:rule="has(self.min) || has(self.max)",message="give min, max or both"
// +kubebuilder:validation:XValidation:rule="!has(self.min) || !has(self.max) || self.min <= self.max",message="must not be more than max",fieldPath=".min"
type PrometheusCheck struct {
	Endpoint `json:",inline"`

	// query is PromQL. Inside its string literals, ${namespace}, ${release}, ${batch}, ${target},
	// ${revision} and ${pods} stand for the batch's values.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=8192
	Query string `json:"query"`

	// min is the least value that passes.
	// +optional
	Min *float64 `json:"min,omitempty"`

	// max is the greatest value that passes.
	// +optional
	Max *float64 `json:"max,omitempty"`
}

// JobCheck runs a Job in the release's namespace.
type JobCheck struct {
	// cronJob names the CronJob, usually a suspended one, whose job template is run.
	CronJob ObjectName `json:"cronJob"`
}
