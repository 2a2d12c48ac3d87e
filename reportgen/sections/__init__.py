"""The report's sections: one module or folder for each question, with what it measures, says and draws."""
