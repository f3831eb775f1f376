package mesosclient

import "google.golang.org/protobuf/encoding/protowire"

const (
	// splitFrom is the size from which an event takes long enough to decode to be worth splitting.
	splitFrom = 128 << 10

	eventOffersField = 3
)

// SplitOffers lets a scheduler act on the first offers of a large event while the
// others are still being decoded. Whenever first returns n > 0, an OFFERS event of
// 128 KiB or more comes as two, one with its first n offers and one with the rest.
// It is called from Next, and must be set before Next is first called.
func (s *Subscription) SplitOffers(first func() int) { s.events.glance = first }

func (e *eventStream) nextRecord() (record []byte, err error) {
	if record, e.rest = e.rest, nil; record != nil {
		return record, nil
	}
	if record, err = e.records.Next(); err == nil && e.glance != nil && len(record) >= splitFrom {
		record, e.rest = splitOffers(record, e.glance())
	}
	return record, err
}

// splitOffers returns two events that differ from record only in their offers.
// rest is nil, and first is record, unless that has more than n offers.
func splitOffers(record []byte, n int) (first, rest []byte) {
	var others, offers []byte
	for fields := record; len(fields) > 0; {
		number, kind, size := protowire.ConsumeField(fields)
		switch {
		case size < 0 || number == eventOffersField && (offers != nil || kind != protowire.BytesType):
			return record, nil
		case number == eventOffersField:
			_, _, tag := protowire.ConsumeTag(fields)
			offers, _ = protowire.ConsumeBytes(fields[tag:])
		default:
			others = append(others, fields[:size]...)
		}
		fields = fields[size:]
	}
	cut := 0
	for range n {
		_, _, size := protowire.ConsumeField(offers[cut:])
		if size < 0 {
			return record, nil
		}
		cut += size
	}
	if cut == 0 || cut == len(offers) {
		return record, nil
	}
	with := func(offers []byte) []byte {
		return protowire.AppendBytes(protowire.AppendTag(others[:len(others):len(others)], eventOffersField, protowire.BytesType), offers)
	}
	return with(offers[:cut]), with(offers[cut:])
}
