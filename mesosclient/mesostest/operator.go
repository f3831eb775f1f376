package mesostest

import (
	"net/http"

	operator "github.com/mesos/mesos-go/api/v1/lib/master"

	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
)

// decodeQuestion reads a call to the operator API, which here speaks only protobuf.
func decodeQuestion(h head, body []byte) (call *operator.Call, refusal response) {
	if h.method != http.MethodPost || h.contentType != protobufType || !allows(h.accept, protobufType) {
		return nil, response{status: http.StatusNotImplemented, body: "The operator API of this master takes only POST with " + protobufType}
	}
	// The generated code panics on some corrupt lengths.
	defer func() {
		if recover() != nil || call == nil {
			call, refusal = nil, response{status: http.StatusBadRequest, body: "Failed to parse body into Call protobuf"}
		}
	}()
	if call = new(operator.Call); call.Unmarshal(body) != nil {
		call = nil
	}
	return call, refusal
}

func answerQuestion(m *model.Master, call *operator.Call) response {
	answer := m.Query(call.Type)
	if answer == nil {
		return response{status: http.StatusNotImplemented, body: call.Type.String() + " is not simulated"}
	}
	body, err := answer.Marshal()
	if err != nil {
		return response{status: http.StatusInternalServerError, body: err.Error()}
	}
	return response{status: http.StatusOK, body: string(body), binary: true}
}
