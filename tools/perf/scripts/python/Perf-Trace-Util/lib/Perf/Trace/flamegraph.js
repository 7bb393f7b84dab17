// SPDX-License-Identifier: GPL-2.0
//
// Zooming and searching for a flame graph.  FlameGraph.py puts this in the file, after "data".
// Names come from traced programs, so they enter the page only as textContent.

const [graph, layer, footer, statusLine] =
	["graph", "boxes", "footer", "status"].map(id => document.getElementById(id));
const template = layer.firstElementChild;
// Each box comes before its children.
const boxes = data.boxes.map(([depth, start, width, value, before, frame, style]) =>
	({ depth, start, width, value, before, frame, style }));
const root = boxes[0];
let zoomed = root, found = [], searchResult = "";

function amount(value)
{
	if (data.unit != "nanoseconds")
		return value.toLocaleString("en-US");
	return (value / 1e6).toLocaleString("en-US", {
		minimumFractionDigits: 3, maximumFractionDigits: 3 }) + " ms";
}

function details({ value, before })
{
	return `${amount(value)}, ${(100 * value / (root.value || 1)).toFixed(1)}%` +
		(data.compares ? `; before ${amount(before)}` : "");
}

function showStatus(text)
{
	statusLine.textContent = text || searchResult || "Click a frame to zoom; Escape goes back.";
}

// Returns the part of the view's width that a box takes, as its two edges from 0 to 1.
function edges(box)
{
	return [box.start, box.start + box.width].map(edge =>
		Math.min(Math.max((edge - zoomed.start) / (zoomed.width || 1), 0), 1));
}

function drawBox(box, height, pixels)
{
	const element = template.cloneNode(true), [title, , text] = element.children;
	const [left, right] = edges(box), [name, kind] = data.frames[box.frame];

	element.setAttribute("class", box.style);
	element.classList.toggle("found", !!found[box.frame]);
	element.classList.toggle("outer", box.depth < zoomed.depth);
	element.setAttribute("x", `${100 * left}%`);
	element.setAttribute("y", height - data.footer - data.row * (box.depth + 1));
	element.setAttribute("width", `${100 * (right - left)}%`);
	title.textContent = `${name} (${details(box)})`;
	text.textContent = (right - left) * pixels >= data.narrowestNamed ? name : "";
	element.onmouseenter = () => showStatus(`${kind}: ${title.textContent}`);
	element.onmouseleave = () => showStatus();
	element.onclick = () => zoom(box);
	return element;
}

function draw()
{
	const pixels = window.innerWidth, drawn = document.createDocumentFragment();
	const shown = boxes.filter(box => {
		const [left, right] = edges(box);

		return (right - left) * pixels >= data.narrowest;
	});
	const rows = shown.reduce((most, box) => Math.max(most, box.depth + 2), 0);
	const height = data.row * rows + data.footer;

	for (const box of shown)
		drawn.append(drawBox(box, height, pixels));
	layer.replaceChildren(drawn);
	graph.setAttribute("width", "100%");
	graph.setAttribute("height", height);
	footer.setAttribute("transform", `translate(0 ${height - data.footer})`);
	showStatus();
}

// A deep graph is taller than the window, so bring the box into view at the window's bottom.
function zoom(box)
{
	zoomed = box;
	draw();
	window.scrollTo(0, graph.getAttribute("height") - data.row * box.depth - window.innerHeight);
}

function search(text)
{
	const total = { value: 0, before: 0 };
	let counted = null;

	found = data.frames.map(([name]) => text && name.toLowerCase().includes(text.toLowerCase()));
	for (const box of boxes) {
		// A match within a match, as in recursion, must not count twice.
		if (counted && box.depth > counted.depth)
			continue;
		counted = found[box.frame] ? box : null;
		total.value += counted ? box.value : 0;
		total.before += counted ? box.before : 0;
	}
	searchResult = text && `Found: ${details(total)}`;
	draw();
}

function addSearchField()
{
	const holder = document.createElementNS(graph.namespaceURI, "foreignObject");
	const field = document.createElementNS("http://www.w3.org/1999/xhtml", "input");

	for (const [name, value] of Object.entries({ x: 10, y: 58, width: 320, height: 26 }))
		holder.setAttribute(name, value);
	Object.assign(field, { id: "search", type: "search", placeholder: "Search" });
	field.style.width = "310px";
	field.oninput = () => search(field.value);
	holder.append(field);
	footer.append(holder);
}

addSearchField();
window.addEventListener("keydown", event => event.key == "Escape" && zoom(root));
window.addEventListener("resize", draw);
window.addEventListener("load", () => zoom(root));
