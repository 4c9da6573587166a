// Puts together the parts that this recording has.

addSummary();
if (changes) addChanges();
if (flame) addFlame();
addFunctions();
if (data.listings) addSource();
if (data.stacks) addCalls();
if (data.irqs) addIrqs();
addLayouts();
addFiles();
document.body.prepend(header(), main, make("footer", `Made by sightline ${data.version}. The flame graph is drawn by d3-flame-graph.`));
addEventListener("keydown", takeKey);
startView();
