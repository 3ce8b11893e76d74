"""A model server that asks for the tool calls in a list, in the streaming form of each maker's API."""

import http.server
import json
import threading


def anthropic(number, call):
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "done"}
    if call:
        block = {"type": "tool_use", "id": f"toolu_{number}", "name": call[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": "m", "content": []}
    return [
        {"type": "message_start", "message": {**message, "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use" if call else "end_turn"}, "usage": usage},
        {"type": "message_stop"},
    ]


def responses(number, call):
    item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "done"}]}
    if call and isinstance(call[1], str):
        item = {"type": "custom_tool_call", "call_id": f"call_{number}", "name": call[0], "input": call[1]}
    elif call:
        namespace, _, name = call[0].rpartition(".")
        item = {"type": "function_call", "call_id": f"call_{number}", "name": name, "arguments": json.dumps(call[1])}
        item |= {"namespace": namespace} if namespace else {}
    return [
        {"type": "response.created", "response": {"id": f"r{number}"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": f"r{number}"}},
    ]


def completions(number, call):
    delta = {"role": "assistant", "content": "done"}
    if call:
        function = {"name": call[0], "arguments": json.dumps(call[1])}
        delta = {"tool_calls": [{"index": 0, "id": f"call_{number}", "type": "function", "function": function}]}
    choice = {"index": 0, "delta": delta, "finish_reason": "tool_calls" if call else "stop"}
    return [{"id": f"c{number}", "object": "chat.completion.chunk", "model": "m", "choices": [choice]}]


def gemini(_, call):
    part = {"functionCall": {"name": call[0], "args": call[1]}} if call else {"text": "done"}
    return [{"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}]


def code_assist(number, call):
    return [{"response": event} for event in gemini(number, call)]


FORMS = {"internal:streamGenerateContent": code_assist}
FORMS |= {"/messages": anthropic, "/responses": responses, "/completions": completions, "GenerateContent": gemini}


class ScriptedModel:
    """Each step is a tool's name and arguments, None to end the turn, or a function that gives one of these."""

    def __init__(self, steps, tls=None, pages=None):
        """`pages` has the JSON for paths of other kinds, whose requests are kept in `others`."""
        self.others = []
        self.requests = []
        self.headers = []
        self.steps = iter(steps)
        model = self

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_POST(self):
                body, path = self.rfile.read(int(self.headers.get("Content-Length", 0))), self.path.split("?")[0]
                form = next((form for end, form in FORMS.items() if path.endswith(end)), None)
                if form is None or not body:
                    model.others.append((path, body.decode()))
                    self.send_response(200 if path in (pages or {}) else 404)
                    self.send_header("Content-Type", "application/json")
                    self.end_headers()
                    self.wfile.write(json.dumps((pages or {}).get(path, {})).encode())
                    return
                request = json.loads(body)
                request = request.get("request", request)
                model.requests.append(request)
                model.headers.append(str(self.headers))
                # A request without tools is the host's own, for a title or a summary.
                step = next(model.steps, None) if request.get("tools") else None
                events = form(len(model.requests), step() if callable(step) else step)
                self.send_response(200)
                self.send_header("Content-Type", "text/event-stream")
                self.end_headers()
                for event in events:
                    name = f"event: {event['type']}\n" if "type" in event else ""
                    self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

            do_GET = do_POST

            def log_message(self, *_):
                pass

        self._server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()
