package main

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	rehook "rehook.dev/sdk"
)

type Storage struct {
	Size      string  `json:"size" default:"1Gi" pattern:"^[1-9][0-9]{0,5}[MGT]i?$" description:"Of each volume. It can only grow."`
	ClassName *string `json:"className" description:"The StorageClass of new volumes, if not the cluster's default."`
}

type claimSpec struct {
	Resources struct {
		Requests map[string]string `json:"requests"`
	} `json:"resources"`
}

type claimStatus struct {
	Phase string `json:"phase"`
}

func request(size string) object {
	return object{"requests": object{"storage": size}}
}

func (s Storage) claimTemplate(name string) object {
	return object{"metadata": object{"name": name}, "spec": object{
		"accessModes": []string{"ReadWriteOnce"}, "storageClassName": s.ClassName, "resources": request(s.Size),
	}}
}

// A StatefulSet never changes a claim that it has made.
func growClaims(seen *rehook.Observed, wanted *rehook.Desired, s server, size string) error {
	var found []rehook.Object[claimSpec, claimStatus]
	selector := fmt.Sprintf("%s=postgres,%s=%s,%s in (primary,replica)", nameLabel, instanceLabel, s, componentLabel)
	if err := seen.List(claims.Matching(selector), &found); err != nil {
		return err
	}
	for _, claim := range found {
		switch present := claim.Spec.Resources.Requests["storage"]; {
		case claim.Status.Phase != "Bound" || !claim.DeletionTimestamp.IsZero():
			// The server would refuse a change.
		case bytesIn(present) > bytesIn(size):
			message := fmt.Sprintf("the claim %s stays at %s, which is more than spec.storage.size", claim.Name, present)
			wanted.Emit(rehook.Event{Warning: true, Reason: "CannotShrink", Message: message})
		default:
			grown := wanted.Contribute(manifest(claims, claim.Name, object{"spec": object{"resources": request(size)}}))
			// In the servers' stage, since a full volume may be what keeps them from being ready.
			grown.Stage, grown.ReadyWhenApplied = serversStage, true
		}
	}
	return nil
}

// bytesIn reads a quantity, such as 5G or 512Mi. One that it cannot read counts as endless, and so is left alone.
func bytesIn(quantity string) float64 {
	base, scale := 1000.0, 1.0
	if rest, isBinary := strings.CutSuffix(quantity, "i"); isBinary {
		quantity, base = rest, 1024
	}
	for i, prefix := range []string{"K", "M", "G", "T", "P", "E"} {
		if rest, found := strings.CutSuffix(strings.ToUpper(quantity), prefix); found {
			quantity, scale = rest, math.Pow(base, float64(i+1))
		}
	}
	number, err := strconv.ParseFloat(quantity, 64)
	if err != nil {
		return math.Inf(1)
	}
	return number * scale
}
