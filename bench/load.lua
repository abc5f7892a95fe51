-- Posts the lines of a file in turn, and counts the answers that lack the expected text.
-- Arguments: the file, the expected text.
local threads = {}
local requests, position, expected = {}, 0, nil
wrong = 0

function setup(thread)
  table.insert(threads, thread)
end

function init(args)
  for line in io.lines(args[1]) do
    table.insert(requests, wrk.format("POST", nil, { ["Content-Type"] = "application/json" }, line))
  end
  expected = args[2]
end

function request()
  position = position % #requests + 1
  return requests[position]
end

function response(status, _, body)
  if status ~= 200 or not body:find(expected, 1, true) then wrong = wrong + 1 end
end

function done(summary, latency)
  local errors = summary.errors
  local failed = threads[1]:get("wrong") + errors.connect + errors.read + errors.write + errors.timeout
  print(string.format('\n{"requests":%d,"rate":%f,"p99Ms":%f,"failed":%d}',
    summary.requests, summary.requests / summary.duration * 1e6, latency:percentile(99) / 1000, failed))
end
