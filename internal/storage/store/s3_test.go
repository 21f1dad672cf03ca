package store

import (
	"slices"
	"testing"

	"github.com/minio/minio-go/v7/pkg/credentials"
)

func TestMetadataServiceNeedsItsFlag(t *testing.T) {
	for _, allowed := range []bool{false, true} {
		asks := slices.ContainsFunc(S3Config{InstanceCredentials: allowed}.providers(), func(p credentials.Provider) bool {
			_, ok := p.(*credentials.IAM)
			return ok
		})
		if asks != allowed {
			t.Errorf("allowed is %v, and asking is %v", allowed, asks)
		}
	}
}
