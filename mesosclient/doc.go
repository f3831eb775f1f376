// Package mesosclient connects a framework to a Mesos master over the v1
// scheduler HTTP API, with mesos-go's types and protobuf on the wire.
//
// A [Client] finds the leading master and subscribes, once ([Client.Subscribe])
// or for as long as it takes ([Client.Run]). A [Subscription] is one event
// stream together with the one connection that carries its calls.
//
// Guaranteed: events come in the master's order and are read only as fast as
// they are asked for. Calls reach the master in the order they were sent, at
// most once each, and every call gets a result. Memory is bounded on both sides.
//
// Not guaranteed: that a call which the master accepted had any effect, or that
// a call which failed with [ErrDisconnected] had none. Offers do not outlive
// their subscription. A framework reconciles its tasks after each SUBSCRIBED.
package mesosclient
