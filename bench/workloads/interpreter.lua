-- Work for the Lua interpreter: calls, tables, strings and arithmetic on random data.
-- usage: lua interpreter.lua ROUNDS

local function insert(node, key)
  if not node then return { key = key } end
  if key < node.key then node.left = insert(node.left, key) else node.right = insert(node.right, key) end
  return node
end

local function height(node)
  return node and 1 + math.max(height(node.left), height(node.right)) or 0
end

local function collatz(n)
  local steps = 0
  while n > 1 do
    n = n % 2 == 0 and n // 2 or 3 * n + 1
    steps = steps + 1
  end
  return steps
end

math.randomseed(1)
local check = 0
for _ = 1, tonumber(arg[1]) do
  local tree, seen = nil, {}
  for _ = 1, 100 do
    local key = math.random(10000)
    tree = insert(tree, key)
    local name = "k" .. key % 50
    seen[name] = (seen[name] or 0) + collatz(key % 64 + 1)
  end
  for name, steps in pairs(seen) do check = check + steps + #name end
  check = check + height(tree)
end
print(check)
