-- Work for LuaJIT: many hot loops with side exits, over tables and strings of random data.
-- usage: luajit jit.lua ROUNDS

local function merge_sort(list, spare, first, last)
  if first >= last then return end
  local middle = math.floor((first + last) / 2)
  merge_sort(list, spare, first, middle)
  merge_sort(list, spare, middle + 1, last)
  local left, right = first, middle + 1
  for at = first, last do
    if right > last or (left <= middle and list[left] <= list[right]) then
      spare[at], left = list[left], left + 1
    else
      spare[at], right = list[right], right + 1
    end
  end
  for at = first, last do list[at] = spare[at] end
end

local function edit_distance(a, b)
  local above = {}
  for j = 0, #b do above[j] = j end
  for i = 1, #a do
    local row = { [0] = i }
    for j = 1, #b do
      row[j] = a:byte(i) == b:byte(j) and above[j - 1]
        or 1 + math.min(above[j - 1], above[j], row[j - 1])
    end
    above = row
  end
  return above[#b]
end

math.randomseed(1)
local check = 0
for _ = 1, tonumber(arg[1]) do
  local numbers, seen, previous = {}, {}, ""
  for i = 1, 200 do numbers[i] = math.random(1000000) end
  merge_sort(numbers, {}, 1, #numbers)
  for _, number in ipairs(numbers) do
    local word = string.format("%x", number):upper() .. number % 97
    seen[word:sub(-2)] = (seen[word:sub(-2)] or 0) + edit_distance(previous, word)
    previous = word
  end
  for key, distance in pairs(seen) do check = check + distance + #key end
end
print(check)
