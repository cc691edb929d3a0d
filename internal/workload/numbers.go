package workload

import (
	"strconv"

	"k8s.io/apimachinery/pkg/util/intstr"
)

// Number reads a label or annotation that holds a count, or gives nil.
func Number(text string) *int32 {
	n, err := strconv.ParseInt(text, 10, 32)
	if err != nil {
		return nil
	}
	return new(int32(n))
}

// Itoa writes a count for a label or annotation.
func Itoa(n int32) string { return strconv.Itoa(int(n)) }

// Limit resolves a maxSurge or maxUnavailable against a size, as controllers do.
func Limit(value *intstr.IntOrString, fallback string, size int32, roundUp bool) int32 {
	n, err := intstr.GetScaledValueFromIntOrPercent(intstr.ValueOrDefault(value, intstr.Parse(fallback)), int(size), roundUp)
	if err != nil {
		return 0
	}
	return int32(n)
}
