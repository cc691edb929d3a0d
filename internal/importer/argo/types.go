package argo

import (
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kiln-operator/kiln/internal/importer/draft"
	"github.com/kiln-operator/kiln/internal/importer/source"
)

type (
	text   = source.Value[string]
	number = source.Value[int32]
	flag   = source.Value[bool]
	// either is a number or a text, such as a duration or an argument's placeholder.
	either = source.Value[*intstr.IntOrString]
)

type rollout struct {
	Metadata source.Metadata
	Spec     struct {
		Replicas, RevisionHistoryLimit, MinReadySeconds, ProgressDeadlineSeconds number
		Paused, ProgressDeadlineAbort                                            flag
		Selector                                                                 source.Value[*metav1.LabelSelector]
		Template                                                                 source.Value[corev1.PodTemplateSpec]

		WorkloadRef struct {
			draft.WorkloadRef
			ScaleDown text
		}
		RollbackWindow struct{ Revisions number }
		Strategy       struct {
			source.Place
			Canary    canary
			BlueGreen blueGreen
		}
	}
	Status struct {
		source.Place
		CurrentPodHash, StableRS text
	}
}

type canary struct {
	source.Place
	Steps                          source.List[step]
	StableService, CanaryService   text
	MaxSurge, MaxUnavailable       either
	ScaleDownDelaySeconds          number
	DynamicStableScale             flag
	TrafficRouting                 trafficRouting
	CanaryMetadata, StableMetadata struct{ source.Place }
	Analysis                       struct {
		Analysis
		StartingStep number
	}
}

type trafficRouting struct {
	source.Place
	MaxTrafficWeight number
	ManagedRoutes    source.List[struct{ Name text }]
	Plugins          struct {
		GatewayAPI struct {
			source.Place
			Namespace  text
			HTTPRoute  text                  `json:"httpRoute"`
			GRPCRoute  text                  `json:"grpcRoute"`
			HTTPRoutes source.List[routeRef] `json:"httpRoutes"`
			GRPCRoutes source.List[routeRef] `json:"grpcRoutes"`
		} `json:"argoproj-labs/gatewayAPI"`
	}
}

type routeRef struct {
	Name            text
	UseHeaderRoutes flag
}

type step struct {
	source.Place
	SetWeight number
	Analysis  Analysis
	Pause     struct {
		source.Place
		Duration either
	}
	SetCanaryScale struct {
		source.Place
		Replicas, Weight   number
		MatchTrafficWeight flag
	}
	SetHeaderRoute struct {
		source.Place
		Name  text
		Match source.List[struct {
			HeaderName  text
			HeaderValue draft.StringMatch
		}]
	}
	SetMirrorRoute struct {
		source.Place
		Name       text
		Percentage number
		Match      source.List[struct{ Path struct{ Prefix text } }]
	}
	Experiment struct{ source.Place }
}

type blueGreen struct {
	source.Place
	ActiveService, PreviewService                                    text
	AutoPromotionEnabled                                             flag
	AutoPromotionSeconds, ScaleDownDelaySeconds, PreviewReplicaCount number
	MaxUnavailable                                                   either
	PrePromotionAnalysis, PostPromotionAnalysis                      Analysis
	ActiveMetadata, PreviewMetadata                                  struct{ source.Place }
}

// Analysis is a Rollout's use of analysis templates. It is exported only so that it can be bound where it is embedded.
type Analysis struct {
	source.Place
	Templates source.List[templateRef]
	Args      source.List[argument]
	DryRun    source.List[dryRun]
}

type templateRef struct {
	source.Place
	TemplateName text
	ClusterScope flag
}

type dryRun struct{ MetricName text }

type argument struct {
	source.Place
	Name, Value text
	ValueFrom   struct {
		source.Place
		PodTemplateHashValue text
		FieldRef             struct{ FieldPath text }
	}
}

type template struct {
	Metadata source.Metadata
	Spec     struct {
		source.Place
		Args      source.List[argument]
		Metrics   source.List[metric]
		DryRun    source.List[dryRun]
		Templates source.List[templateRef]
	}
}

type metric struct {
	source.Place
	Name, Interval, InitialDelay, SuccessCondition, FailureCondition text
	Count, FailureLimit, ConsecutiveErrorLimit                       either

	Provider struct {
		source.Place
		Prometheus struct {
			source.Place
			Address, Query text
			Headers        source.List[header]
		}
		Web web
		Job struct {
			source.Place
			Metadata struct {
				Labels, Annotations source.Value[map[string]string]
			}
			Spec source.Value[batchv1.JobSpec]
		}
	}
}

type web struct {
	source.Place
	URL          text `json:"url"`
	JSONPath     text `json:"jsonPath"`
	Method, Body text
	Headers      source.List[header]
}

type header struct{ Key, Value text }
