package flagger

import (
	"k8s.io/apimachinery/pkg/util/intstr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kiln-operator/kiln/internal/importer/draft"
	"github.com/kiln-operator/kiln/internal/importer/source"
)

type (
	text   = source.Value[string]
	number = source.Value[int32]
	flag   = source.Value[bool]
)

type canary struct {
	Metadata source.Metadata
	Spec     struct {
		Provider, MetricsServer                 text
		TargetRef, AutoscalerRef                draft.WorkloadRef
		ProgressDeadlineSeconds                 number
		SkipAnalysis, Suspend, RevertOnDeletion flag
		Service                                 service
		Analysis                                analysis
	}
	Status struct {
		source.Place
		Phase text
	}
}

type service struct {
	source.Place
	Name, PortName, AppProtocol, Timeout text
	Port                                 number
	TargetPort                           source.Value[intstr.IntOrString]
	PortDiscovery                        flag
	Apex                                 struct {
		Labels, Annotations source.Value[map[string]string]
	}
	Canary, Primary struct{ source.Place }
	GatewayRefs     source.Value[[]gatewayv1.ParentReference]
	Hosts           source.Value[[]gatewayv1.Hostname]
	Match           source.List[struct {
		URI struct{ Exact, Prefix, Regex text } `json:"uri"`
	}]
}

type analysis struct {
	source.Place
	Interval                                                   text
	Threshold, Iterations, MaxWeight, StepWeight, MirrorWeight number
	StepWeights                                                source.List[number]
	Mirror                                                     flag
	Metrics                                                    source.List[metric]
	Alerts                                                     source.List[struct{ source.Place }]

	Match source.List[struct {
		source.Place
		Headers, QueryParams source.Map[draft.StringMatch]
	}]
	Webhooks source.List[struct {
		source.Place
		Type text
	}]
}

type metric struct {
	source.Place
	Name, Interval, Query text
	Threshold             source.Value[float64]
	TemplateVariables     source.Value[map[string]string]
	TemplateRef           struct {
		source.Place
		Name, Namespace text
	}
	ThresholdRange struct {
		source.Place
		Min, Max source.Value[*float64]
	}
}

type metricTemplate struct {
	Metadata source.Metadata
	Spec     struct {
		source.Place
		Query    text
		Provider struct {
			Type, Address      text
			InsecureSkipVerify flag
			SecretRef          struct{ Name text }
		}
	}
	Status struct{ source.Place }
}
