package placement

import (
	"cmp"
	"fmt"
	"slices"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/scheduler/internal/launch"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

const perMiB = 1000

func (q *requirement) orderVolumes() {
	volumes := q.run.Volumes
	for i, v := range volumes {
		q.volumes = append(q.volumes, i)
		if isRoot(&v) {
			q.shape.need[offers.Disk] += v.SizeMiB * perMiB
		}
	}
	slices.SortStableFunc(q.volumes, func(a, b int) int { return cmp.Compare(volumes[b].SizeMiB, volumes[a].SizeMiB) })
}

func isRoot(v *spec.PersistentVolume) bool {
	return v.Type != spec.PathDisk && v.Type != spec.MountDisk
}

func isMount(p *offers.Piece) bool {
	return p.Resource.GetDisk().GetSource().GetType() == mesos.Resource_DiskInfo_Source_MOUNT
}

// describeVolumes gives everything that decides which disks the volumes fit on.
func describeVolumes(volumes []spec.PersistentVolume) []string {
	texts := make([]string, len(volumes))
	for i, v := range volumes {
		texts[i] = fmt.Sprintf("%d MiB of a %s disk", v.SizeMiB, cmp.Or(v.Type, spec.RootDisk))
		if v.MaxSizeMiB > 0 {
			texts[i] += fmt.Sprintf(" of at most %d MiB", v.MaxSizeMiB)
		}
		if v.ProfileName != "" {
			texts[i] += fmt.Sprintf(" with profile %q", v.ProfileName)
		}
		if len(v.Constraints) > 0 {
			texts[i] += fmt.Sprintf(" where %q", v.Constraints)
		}
	}
	return texts
}

// hasDisks tries the volumes on a copy of the stock.
func (s *stock) hasDisks(q *requirement) bool {
	if len(q.volumes) == 0 {
		return true
	}
	trial := stock{sieve: s.sieve, pieces: slices.Clone(s.pieces)}
	return trial.takeDisks(q) != nil
}

// takeDisks returns a share of unreserved disk for each volume, or nil if one has no room.
func (s *stock) takeDisks(q *requirement) []launch.Share {
	shares := make([]launch.Share, len(q.volumes))
	for _, i := range q.volumes {
		v := &q.run.Volumes[i]
		p := s.diskFor(v)
		switch {
		case p == nil:
			return nil
		case v.Type == spec.MountDisk: // cannot be divided
			shares[i] = s.consume(p, p.Amount)
		default:
			shares[i] = s.consume(p, v.SizeMiB*perMiB)
		}
	}
	return shares
}

// diskFor prefers the smallest mount disk, which wastes least, and otherwise the emptiest disk.
func (s *stock) diskFor(v *spec.PersistentVolume) *piece {
	var best *piece
	for i := range s.pieces {
		p := &s.pieces[i]
		if p.class != unreserved || !s.holds(&p.Piece, v) {
			continue
		}
		if best == nil || p.Amount != best.Amount && (p.Amount < best.Amount) == (v.Type == spec.MountDisk) {
			best = p
		}
	}
	return best
}

func (s *stock) holds(p *offers.Piece, v *spec.PersistentVolume) bool {
	source := p.Resource.GetDisk().GetSource()
	switch {
	case p.Amount == 0 || p.Amount < v.SizeMiB*perMiB || source.GetProfile() != v.ProfileName:
		return false
	case isRoot(v):
		return p.Kind == offers.Disk
	case p.Kind != offers.SourceDisk || isMount(p) != (v.Type == spec.MountDisk):
		return false
	case isMount(p) && v.MaxSizeMiB > 0 && p.Amount > v.MaxSizeMiB*perMiB:
		return false
	}
	return !slices.ContainsFunc(v.Constraints, func(c spec.Constraint) bool { return !s.sieve.passes(&c, diskPaths, diskPath(p)) })
}

func diskPath(p *offers.Piece) string {
	source := p.Resource.GetDisk().GetSource()
	return cmp.Or(source.GetPath().GetRoot(), source.GetMount().GetRoot())
}
