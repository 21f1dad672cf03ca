package exec

import (
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/vector"
)

// joinParts splits the probe side as the build side has been, and joins each pair of parts by itself.
func (j *hashJoin) joinParts(file *spillFile, build *parts, hints []hint, to sink) error {
	if err := build.finish(); err != nil {
		return err
	}
	probe := j.newParts(file, j.probe.columns, j.probe.keys, j.level)
	err := j.run(j.probe.node, request{j.probe.columns, hintsOn(hints, j.probe.node.Columns())}, func(w *worker) consumer {
		return func(b *vector.Batch) error { return probe.add(w.index, b) }
	})
	if err == nil {
		err = probe.finish()
	}
	total := build.all().rows()
	for i := 0; i < partCount && err == nil; i++ {
		part := j.between(build.spools[i], probe.spools[i])
		switch rows := build.spools[i].rows(); {
		case probe.spools[i].blocks == nil && !j.build.keepsUnmatched:
		case rows > total/4*3: // most rows have one key, which no hash splits
			err = part.joinInChunks(to)
		default:
			err = part.perform(nil, to)
		}
	}
	return err
}

// between returns the same join of some rows of each side.
func (j *hashJoin) between(build, probe plan.Node) *hashJoin {
	part := *j
	part.build.node, part.probe.node, part.level = build, probe, j.level+1
	return &part
}

// joinInChunks holds as much of one side at a time as fits, and streams all of
// the other past each. That is right if the streamed side's rows count only by their matches.
func (j *hashJoin) joinInChunks(to sink) error {
	if j.mustHold = true; j.Kind == plan.FullJoin {
		return j.perform(nil, to)
	}
	if j.Kind != plan.InnerJoin && !j.BuildLeft {
		turned := *j.Join
		turned.BuildLeft = true
		j.Join, j.build, j.probe = &turned, j.probe, j.build
	}
	held := j.build.node.(*spool)
	for blocks := held.blocks; len(blocks) > 0; {
		n := 1
		for room := j.allowance(0); n < len(blocks); n++ {
			if room -= 2*blocks[n-1].memoryBytes + indexBytesPerRow*int64(blocks[n-1].rows); room < blocks[n].memoryBytes {
				break
			}
		}
		if err := j.between(held.with(blocks[:n]), j.probe.node).perform(nil, to); err != nil {
			return err
		}
		blocks = blocks[n:]
	}
	return nil
}
